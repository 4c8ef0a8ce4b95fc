// Copies chosen columns out of an array, or back into it: see ColumnsSpec.

struct Arguments {
  char* whole;
  VALUE_TYPE* picked;
  const int64* columns;
  int64 size, count, column_stride;
  int64 shape[NDIM], strides[NDIM];
};

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  for (int64 i = (int64)blockIdx.x * THREADS + threadIdx.x; i < args.size;
       i += (int64)gridDim.x * THREADS) {
    const int64 offset = batch_offset(i / args.count, args.shape, args.strides) +
                         args.columns[i % args.count] * args.column_stride;
    VALUE_TYPE& element = *(VALUE_TYPE*)(args.whole + offset);
    if (SCATTER) element = args.picked[i];
    else args.picked[i] = element;
  }
}
