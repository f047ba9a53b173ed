"""What both tasks need: frames, model folders, back ends, cameras, nodes and training."""
