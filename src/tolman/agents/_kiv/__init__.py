"""The KIV agent of Kozma and Ankaraju (2003)."""
