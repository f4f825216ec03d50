"""Freeman's K-sets. Time is in milliseconds."""
