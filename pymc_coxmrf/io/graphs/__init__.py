"""Pathways and networks, and the gene IDs in them."""
