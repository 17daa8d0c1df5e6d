executable('bench_launch', 'launch.c', dependencies: pixfuse_internal_dep)
