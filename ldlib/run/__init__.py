"""The command, papermill, HTML export and provenance. Nothing here knows any statistics."""
