"""Differential testing against Arm's generator, runner, model and verifier."""
