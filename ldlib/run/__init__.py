"""The command, notebook execution, HTML export and provenance. Nothing here knows any statistics."""
