"""Running cells: plan, cache, launch, compute, assemble."""
