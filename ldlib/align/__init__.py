"""Quality control, variant matching and allele orientation. Every dropped row is counted; no file is opened."""
