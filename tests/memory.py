import tracemalloc


def peak_bytes(job):
    """The most that Python and NumPy hold at once during a call."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
