"""Many runs from one command: grids and searches, on this machine or through Hydra's launchers."""
