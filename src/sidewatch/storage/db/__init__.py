"""The database itself: connections, migrations, datasets, views and retention."""
