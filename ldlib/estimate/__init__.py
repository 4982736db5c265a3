"""The statistics. Nothing here reads, prints or plots."""
