"""Fitting recipes: one job, or a sweep of many."""
