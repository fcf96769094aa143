"""Running a task over many recordings: speaker by speaker, on many cores, resumably."""
