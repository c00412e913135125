"""Where the flows end as n and α vary."""
