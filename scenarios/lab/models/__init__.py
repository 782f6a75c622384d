"""Providers for services that cannot run locally.

Real Terraform drives a model, so its plans and states have the real shape. Its behaviour is only
as true as the model.
"""
