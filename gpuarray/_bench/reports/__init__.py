"""What a run puts out: tables, progress, files, plots and the comparison with an older run."""
