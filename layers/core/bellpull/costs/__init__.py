"""What a load costs and how fast it can go, modelled from what the benchmark measured."""
