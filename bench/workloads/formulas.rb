# frozen_string_literal: true

module Bench
  # Workloads of one expression in several steps.
  module Formulas
    def chain(size = n, type = XM::SFloat)
      a, b, c = Array.new(3) { uniform(size, type:) }
      work { chained(a, b, c) }
      verify { |result| samples_match?(result, [size]) { chained(a[_1], b[_1], c[_1]) } }
    end

    def chain_f64 = chain(n / 2, XM::DFloat)

    def small_chain
      a, b, c = Array.new(3) { uniform(1024) }
      work { chained(a, b, c).sum }
      verify { |result| close?(result, a.to_a.zip(b.to_a, c.to_a).sum { chained(*_1) }) }
    end

    def black_scholes
      spot, strike, years = Array.new(3) { uniform(n, range: 0.5..1.5) }
      work { call_price(XM::NMath, spot, strike, years) }
      verify { |result| samples_match?(result, [n]) { call_price(Math, spot[_1], strike[_1], years[_1]) } }
    end

    def squared_distance
      a, b = Array.new(2) { uniform(n) }
      work { ((a - b)**2).sum }
      verify { |result| close?(result, reference_sum(a, b) { |x, y| (x - y) * (x - y) }) }
    end

    def masked_sum
      a = uniform(n)
      work { a[a > 0.5].sum }
      verify { |result| close?(result, reference_sum(a) { _1 * XM::DFloat.cast(_1 > 0.5) }) }
    end

    def standardize(shape = [n / 64, 64], type = XM::SFloat)
      x = uniform(*shape, type:)
      work { (x - x.mean(axis: 0)) / x.stddev(axis: 0) }
      verify do |result|
        samples_match?(result, shape, count: 2) do |i, j|
          column = x[true, j].to_a
          mean = column.sum / column.size
          (column[i] - mean) / Math.sqrt(column.sum { (_1 - mean) * (_1 - mean) } / (column.size - 1))
        end
      end
    end

    def standardize_f64 = standardize([n / 128, 50], XM::DFloat)

    def softmax
      x = uniform(n / 1024, 1024)
      work do
        e = XM::NMath.exp(x - x.max(axis: 1, keepdims: true))
        e / e.sum(axis: 1, keepdims: true)
      end
      verify do |result|
        samples_match?(result, x.shape, tolerance: 1e-6) do |i, j|
          Math.exp(x[i, j]) / x[i, true].to_a.sum { Math.exp(_1) }
        end
      end
    end

    def stencil
      u = uniform(side, side)
      work { neighbour_means(u) }
      verify { |result| samples_match?(result, [side - 2] * 2) { |i, j| neighbour_mean(u, i + 1, j + 1) } }
    end

    def kmeans_assign
      points = uniform(n / 256, 16)
      centres = uniform(32, 16)
      work { ((points[true, :new, true] - centres[:new, true, true])**2).sum(axis: 2).argmin(axis: 1) }
      verify do |result|
        samples_match?(result, [n / 256]) do |i|
          distances = centres.to_a.map { |centre| centre.zip(points[i, true].to_a).sum { (_1 - _2)**2 } }
          close?(distances[result[i]], distances.min) ? result[i] : distances.index(distances.min)
        end
      end
    end

    private

    def chained(a, b, c) = a * b + c * 2.0 - a / (b + 1.0)

    def call_price(math, spot, strike, years)
      normal = ->(x) { (math.erf(x * 0.70710678) + 1.0) * 0.5 }
      spread = math.sqrt(years) * 0.3
      d1 = (math.log(spot / strike) + years * 0.065) / spread
      spot * normal[d1] - strike * math.exp(years * -0.02) * normal[d1 - spread]
    end

    def neighbour_means(u) = (u[0..-3, 1..-2] + u[2..-1, 1..-2] + u[1..-2, 0..-3] + u[1..-2, 2..-1]) * 0.25

    def neighbour_mean(u, i, j) = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) / 4
  end
end
