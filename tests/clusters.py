"""Dask clusters that share a machine with other tests' clusters, and with the developer's."""

# A scheduler with no dashboard still serves HTTP, on port 8787 unless it is given another.
ON_FREE_PORTS = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
