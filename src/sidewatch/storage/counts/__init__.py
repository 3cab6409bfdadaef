"""Series, their counts, and the volume that they are judged against."""
