"""Reading the files of a project as they are on disk and in git."""
