"""What is measured of the agents. A file is a cache key, so each slow measure has its own."""
