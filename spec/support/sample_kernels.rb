# frozen_string_literal: true

# Kernels that the specs compile everywhere, and run where there is a GPU.
module SampleKernels
  VIEWS = {
    "whole" => :itself.to_proc, "transposed" => :transpose.to_proc, "reversed" => :reverse.to_proc,
    "stepped and offset" => ->(array) { array[1.., (1..) % 2] },
    "indexed" => ->(array) { array[[*0..190].rotate(7), true] }
  }.freeze
  # A shape and its axes for each way that a reduction is run.
  REDUCED = [[[7], nil], [[70_001], nil], [[40, 2000], 1], [[2000, 40], 0], [[300, 512], 0], [[12_000, 3], 1],
             [[400, 100], 1], [[4, 5, 6, 7, 8, 9], [0, 2, 4]]].freeze
  PARTICLE = Gpuarr::Struct.new do
    int8 :id
    sfloat :position, [2]
    add_type(Gpuarr::Struct.new { [int16(:hits), int32(:misses)] }, :score)
  end

  # Small whole numbers, whose sums are exact in any order.
  def numbers(*shape) = Gpuarr::SFloat.cast(Gpuarr::Int32.new(*shape).seq * 7 % 11)

  def elementwise(...) = Gpuarr::ElementwiseKernel.new(...)

  def distance = elementwise("T x, T y", "T z", "z = square(x - y);", preamble: "T square(T v) { return v * v; }")

  def tally = elementwise("int32 x", "Bit odd, Int64 total", "odd = x % 2; total += x")

  def complex_formula = elementwise("DComplex z", "DComplex y", "y = conj(z) / z * 2 - abs(z) * exp(z - z);")

  # The macro has the name of one of the loop's own constants.
  def position = elementwise("Int64 x", "Int64 y", "y = x + i * WIDTH + n;", preamble: "#define WIDTH 1000")

  def backwards = elementwise("raw T table", "T y", "y = table[table.size() - 1 - i];")

  def histogram = elementwise("Int32 x", "raw Int32 bins", "atomicAdd(&bins[x], 1);")

  def dot_product = Gpuarr::ReductionKernel.new("T a, T b", "T y", map: "a * b", combine: "a + b", identity: "0")

  def power_mean
    Gpuarr::ReductionKernel.new("T x, double p", "T y", map: "pow(double(x), p)", combine: "a + b", identity: "0",
                                                        finish: "y = pow(a / n, 1 / p);", accumulator: "double")
  end

  def lowest
    Gpuarr::ReductionKernel.new(
      "T x", "T value, Int64 at",
      preamble: "struct Best { T value; Int64 at; };", accumulator: "Best", identity: "{INFINITY, 0}", map: "{x, i}",
      combine: "a.value < b.value || (a.value == b.value && a.at < b.at) ? a : b", finish: "value = a.value, at = a.at;"
    )
  end

  def axpy = @axpy ||= Gpuarr::RawKernel.new(<<~CUDA, "axpy")
    extern "C" __global__ void axpy(const float a, const float* __restrict__ x, float* __restrict__ y, int n) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }
  CUDA

  def block_sums = Gpuarr::RawKernel.new(<<~CUDA, :sums)
    extern "C" __global__ void sums(char a, long long b, bool c, double d, unsigned short e, double* to) {
        extern __shared__ double terms[];
        const int block = blockIdx.z * gridDim.x + blockIdx.x;
        terms[threadIdx.y * blockDim.x + threadIdx.x] = a + b + c + d + e + block;
        __syncthreads();
        for (int k = 0; k < 8 && threadIdx.x + threadIdx.y == 0; ++k) to[block] += terms[k];
    }
  CUDA

  def drift = Gpuarr::RawKernel.new(<<~CUDA, "drift", structs: { Particle: PARTICLE })
    static_assert(sizeof(Particle) == 15, "packed");
    extern "C" __global__ void drift(Particle* all, Particle by) {
        Particle& own = all[threadIdx.x];
        own.id += by.id, own.score.hits += by.score.hits;
        for (int k = 0; k < 2; ++k) own.position[k] += by.position[k];
    }
  CUDA

  def swap_ends = Gpuarr::RawKernel.new(<<~CUDA, "swap_ends")
    struct alignas(16) Four { float x, y, z, w; };
    extern "C" __global__ void swap_ends(Four* v) { *v = {v->w, v->y, v->z, v->x}; }
  CUDA
end
