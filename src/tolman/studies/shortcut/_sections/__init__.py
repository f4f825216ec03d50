"""The sections of the report, with their figures."""
