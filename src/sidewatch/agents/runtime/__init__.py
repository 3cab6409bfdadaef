"""What every runner needs: processes, the pump, health, logs, metrics and progress."""
