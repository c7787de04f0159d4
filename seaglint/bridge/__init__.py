"""What a ship's bridge needs: navigation in, targets out to a plotter, and evidence clips."""
