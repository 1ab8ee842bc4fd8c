"""Raw bytes to chunks, without I/O: response bodies, and captures as people save them."""
