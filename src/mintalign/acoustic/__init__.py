"""One acoustic model type for every toolkit, its lazy scores and its adaptation."""
