"""What each stage runs: functions from a Host to its Steps."""
