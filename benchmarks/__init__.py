"""Each module times mintalign beside a peer on the same work, in the same run."""
