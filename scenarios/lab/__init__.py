"""Runs real Terraform against servers on loopback."""
