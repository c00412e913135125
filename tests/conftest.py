import torch
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")

# The tests run in one process per core.
torch.set_num_threads(1)
threadpool_limits(1)
