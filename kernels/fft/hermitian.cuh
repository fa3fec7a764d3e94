// Gives a half spectrum the symmetry of a real signal's, without which cuFFT's inverse is undefined. The includer
// defines T, a complex type.
//
// Along the last axis, the first term is its own mirror image, and so is the last of an even length. There each term
// becomes the mean of itself and the conjugate of its opposite along the other axes, which is all that counts in NumPy.

extern "C" __global__ void symmetrize(
    const T* from, T* to, UInt64 rows, UInt64 depth, UInt64 height, UInt64 width, UInt64 planes) {
    const UInt64 index = UInt64(blockIdx.x) * blockDim.x + threadIdx.x;
    const UInt64 row = index / planes, column = index % planes * (width - 1);
    if (row >= rows) return;
    const UInt64 y = row % height, z = row / height % depth;
    const UInt64 opposite = (row / height - z + (depth - z) % depth) * height + (height - y) % height;
    const T a = from[row * width + column], b = from[opposite * width + column];
    to[row * width + column] = opposite == row ? T{a.re, 0} : T{a.re / 2 + b.re / 2, a.im / 2 - b.im / 2};
}
