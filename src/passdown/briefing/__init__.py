"""What a fresh session is told, within a size that no host cuts."""
