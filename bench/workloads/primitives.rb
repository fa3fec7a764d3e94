# frozen_string_literal: true

module Bench
  # Workloads of a single operation.
  module Primitives
    def add
      a, b = Array.new(2) { uniform(n) }
      work { a + b }
      verify { |result| samples_match?(result, [n]) { a[_1] + b[_1] } }
    end

    def sum
      a = uniform(n)
      work { a.sum }
      verify { |result| close?(result, reference_sum(a)) }
    end

    def minmax
      a = uniform(n)
      a[n / 3] = -0.5
      a[n - 2] = 1.5
      work { a.minmax }
      verify { |result| result == [-0.5, 1.5] }
    end

    def sum_axis0
      m = uniform(side, side)
      work { m.sum(axis: 0) }
      verify { |result| samples_match?(result, [side]) { m[true, _1].to_a.sum } }
    end

    def sum_axis1
      m = uniform(side, side)
      work { m.sum(axis: 1) }
      verify { |result| samples_match?(result, [side]) { m[_1, true].to_a.sum } }
    end

    def sum_vec3
      m = uniform(n / 4, 3)
      work { m.sum(axis: 0) }
      verify { |result| samples_match?(result, [3], count: 3, tolerance: 1e-5) { reference_sum(m[true, _1]) } }
    end

    def inner_strided
      a, b = Array.new(2) { uniform(n) }
      work { a[(0..) % 2].mulsum(b[(1..) % 2]) }
      verify { |result| close?(result, reference_sum(a[(0..) % 2], b[(1..) % 2]) { _1 * _2 }) }
    end

    def transpose
      m = uniform(side, side)
      work { m.transpose.dup }
      verify { |result| samples_match?(result, m.shape, tolerance: 0) { |i, j| m[j, i] } }
    end

    def permute4d
      m = uniform(n / 65_536, 64, 32, 32)
      work { m.transpose(0, 2, 3, 1).dup }
      verify { |result| samples_match?(result, [n / 65_536, 32, 32, 64], tolerance: 0) { |i, j, k, l| m[i, l, j, k] } }
    end

    def gather_rows
      m = uniform(n / 256, 256)
      rows = uniform(n / 256, type: XM::Int32, range: 0..n / 256)
      work { m[rows, true].dup }
      verify { |result| samples_match?(result, m.shape, tolerance: 0) { |i, j| m[rows[i], j] } }
    end

    def cumsum
      a = uniform(n)
      work { a.cumsum }
      verify do |result|
        result.shape == [n] && [256, n / 768 * 256, n].all? { close?(result[_1 - 1], reference_sum(a[0..._1])) }
      end
    end

    def sort
      a = uniform(n / 4)
      work { a.sort }
      verify do |result|
        (result[1..] >= result[0..-2]).all? && close?(reference_sum(result), reference_sum(a), 1e-12)
      end
    end

    def matmul
      a, b = Array.new(2) { uniform(side / 2, side / 2) }
      work { a.dot(b) }
      verify do |result|
        samples_match?(result, a.shape, tolerance: 2e-5) { |i, j| a[i, true].to_a.zip(b[true, j].to_a).sum { _1 * _2 } }
      end
    end
  end
end
