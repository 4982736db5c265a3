"""Figures, tables and plain-language findings from results. Nothing here estimates."""
