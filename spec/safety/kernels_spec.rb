# frozen_string_literal: true

# One or more calls into each family of kernels, at sizes that end inside a tile. This is what to give a sanitizer.
RSpec.describe "Each family of CUDA kernels", :gpu do
  def mixed(type, *shape) = type.cast(Gpuarr::Int64.new(shape).seq * 7919 % 101).evaluate

  def sparse(matrix) = Gpuarr::Sparse.cast(matrix * (matrix > 80))

  # Every key has the same value, so the result is that value however the weights are rounded.
  def attended(type, queries)
    q, k = [queries, 131].map { mixed(type, 3, _1, 64) / 100 }
    Gpuarr.attention(q, k, (mixed(type, 3, 1, 64) % 8).tile(1, 131, 1), causal: true).round
  end

  f32, f64, i8, i32, i64 = %i[SFloat DFloat Int8 Int32 Int64].map { Gpuarr.const_get(_1) }
  {
    "small maps" => -> { [mixed(f32, 37) * 2 + 1, mixed(i8, 5, 7) > 50] },
    "packed maps" => -> { [mixed(f32, 70_001) * 2, mixed(i8, 70_001)[3..] + 1, mixed(f64, 70_001).reverse + 1] },
    "broadcasts" => -> { [mixed(f32, 301, 203) + mixed(f32, 203), mixed(f32, 20_001, 3) * mixed(i32, 20_001, 1)] },
    "strided writes" => -> { [mixed(f32, 301, 203).tap { _1[1..-2, (1..) % 2] += 1 }] },
    "half and complex maps" => -> { [mixed(Gpuarr::HFloat, 40_001) + 1, mixed(Gpuarr::DComplex, 40_001) * 2i] },
    "random numbers" => -> { Gpuarr::NArray.srand(1).then { [i32.new(40_001).rand(100)] } },
    "whole reductions" => -> { mixed(f64, 200_003).then { [_1.sum, _1.max_index, _1.minmax, (_1 > 9).count_true] } },
    "reductions of long rows" => -> { mixed(f32, 7, 30_011).then { [_1.sum(axis: 1), _1.argmin(axis: 1)] } },
    "reductions of columns" => -> { [mixed(f32, 1003, 204).sum(axis: 0), mixed(i32, 30_011, 3).max(axis: 0)] },
    "reductions of short rows" => -> { [3, 10, 101].map { mixed(f32, 12_001, _1).sum(axis: 1) } },
    "reductions of a broadcast" => -> { [((mixed(f32, 4001, 1, 8) - mixed(f32, 1, 9, 8))**2).sum(axis: 2)] },
    "short rows in two passes" => -> { mixed(f32, 7001, 10).then { [_1 - _1.max(axis: 1, keepdims: true)] } },
    "long rows in two passes" => -> { [777, 5003].map { |n| mixed(f32, 71, n).then { _1 - _1.max(1)[true, :new] } } },
    "transposes" => -> { [i8, f32, Gpuarr::DComplex].map { mixed(_1, 301, 203).transpose.dup } },
    "permutations" => -> { [mixed(f32, 5, 7, 9, 11, 13).transpose(4, 2, 0, 3, 1).dup, mixed(f32, 3, 9001).transpose] },
    "gathers" => -> { [mixed(f32, 101, 203)[mixed(i32, 333), true], mixed(i8, 101)[mixed(i64, 40_001)]] },
    "scatters" => -> { [mixed(f32, 101).tap { _1[mixed(i32, 9001)] = f32.new(9001).seq }] },
    "swaps" => -> { [mixed(f32, 301, 203).tap { _1[0..99, true].swap!(_1[200..299, true]) }] },
    "scans by tiles" => -> { [mixed(i32, 70_001).cumsum, mixed(f64, 9001, 3).cumsum(0), mixed(i8, 301, 7).cumprod(1)] },
    "scans by columns" => -> { [mixed(f32, 1003, 41).cumsum(axis: 0)] },
    "sorts in a block" => -> { mixed(f32, 31, 203).then { [_1.sort(axis: 1), _1.sort_index(axis: 1)] } },
    "radix sorts" => -> { [mixed(f32, 30_011).sort, mixed(i64, 2, 9001).sort_index(axis: 1)] },
    "compactions" => -> { mixed(i32, 70_001).then { [(_1 > 50).where, _1[_1 > 99]] } },
    "bincounts" => -> { mixed(i32, 30_011).then { [_1.bincount, (_1 * 999).bincount, _1.bincount(f64.cast(_1))] } },
    "tiled products" => -> { [mixed(i32, 70, 301).dot(mixed(i32, 301, 67))] },
    "thin products" => -> { [mixed(i64, 3, 5003).dot(mixed(i64, 5003, 2)), mixed(f32, 99, 3, 3).then { _1.dot(_1) }] },
    "lookups" => -> { mixed(f32, 301, 203).then { [_1.roll([2, -3], axis: [0, 1]) + _1, _1.pad(2) * 2] } },
    "indexed loads" => -> { [mixed(f32, 102)[mixed(i32, 40_001) + 1] * 2, mixed(f32, 7, 30_011).topk(5, axis: 1)[0]] },
    "unrolled axes" => -> { mixed(f32, 20_001, 3).then { [f32.column_stack([_1[true, 2] * 2, _1.sum(axis: 1)])] } },
    "costly rows" => -> { (mixed(f32, 301, 203) % 97 % 89 % 83 % 79).then { [_1 - _1.max(1)[true, :new]] } },
    "sums into bins" => -> { [101, 90_001].map { f32.zeros(_1).scatter_add(mixed(i32, 70_001), mixed(f32, 70_001)) } },
    "sums into rows" => -> { [f32.zeros(101, 37).scatter_add(mixed(i32, 3001), mixed(f32, 3001, 37), axis: 0)] },
    "running extremes" => -> { mixed(f32, 70_001).then { [_1.cummax, f32.zeros(101).scatter_max(i32.cast(_1), _1)] } },
    "recurrences" => -> { [mixed(f64, 3, 30_011).lfilter([1], [1, -0.5], axis: 1).then { (_1 + 0.123).floor }] },
    "sparse products" => -> { [[203], [203, 9]].map { sparse(mixed(f64, 301, 203)).dot(mixed(f64, *_1)) } },
    "sparse sums" => -> { sparse(mixed(f64, 203, 203)).then { [(_1 + _1.transpose).to_dense, _1.dot(_1).diagonal] } },
    "correlations" => -> { [mixed(i32, 30_011).convolve(mixed(i32, 37))] },
    "searches" => -> { [mixed(f32, 101).sort.searchsorted(mixed(f32, 9001))] },
    "attention" => -> { [1, 67].product([f32, Gpuarr::BFloat]).map { |queries, type| attended(type, queries) } },
    "replayed launches" => -> { [200.times.reduce(mixed(f32, 5003)) { |x, _| (x + 1).evaluate }] }
  }.each do |family, calls|
    it "agrees with the CPU on #{family}" do
      on_gpu, on_cpu = %i[cuda cpu].map do |device|
        Gpuarr.with_device(device) { instance_exec(&calls).map { _1.is_a?(Gpuarr::NArray) ? _1.to_binary : _1 } }
      end
      expect(on_gpu.zip(on_cpu).map { _1 == _2 }).to all be true
    end
  end
end
