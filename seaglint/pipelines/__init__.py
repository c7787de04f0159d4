"""Arrays in, detections and tracks out. No I/O and no clocks."""
