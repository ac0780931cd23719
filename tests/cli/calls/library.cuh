#pragma once

#ifdef __CUDACC_RDC__
extern __device__ int table[4];
extern __constant__ int weights[4];
#endif

__device__ int weighted(int x);
__device__ int is_even(int n);
__device__ int is_odd(int n);
__device__ int from_neighbour(int x);
__device__ int by_switch(int x);
__device__ double wave(double x);
