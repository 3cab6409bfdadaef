"""What happens as time passes: roll up, detect, backtest and tick."""
