"""The algorithms: functions from a space and arrays to frozen records."""
