# frozen_string_literal: true

require_relative "../support/fused_and_unfused"

RSpec.describe "Fused reductions have the bits of unfused ones" do
  include FusedAndUnfused

  # Short vectors, rows of every width that a strategy might serve, and few long rows.
  shapes = [[70_001, 1], [70_001, 2], [70_001, 3], [70_001, 4], [30_011, 7], [9001, 32], [4099, 50], [1031, 257],
            [300, 1024], [67, 4100], [9, 33_001], [2, 300_007]]

  def softmax(x, axis)
    e = Gpuarr::NMath.exp(x - x.max(axis:, keepdims: true))
    e / e.sum(axis:, keepdims: true)
  end

  def standardized(x, axis) = (x - x.mean(axis:, keepdims: true)) / x.stddev(axis:, keepdims: true)

  shapes.zip(%w[SFloat SFloat DFloat].cycle) do |shape, type|
    [0, 1].each do |axis|
      it "for siblings along axis #{axis} of #{type}#{shape}" do
        expect_same_bits do
          x = noise(type, *shape) * 2 + noise(type, shape.last)
          %i[sum mean min max rms argmax min_index].map { x.public_send(_1, axis:) } + x.minmax(axis:)
        end
      end

      it "for softmax and standardising along axis #{axis} of #{type}#{shape}" do
        expect_same_bits do
          x = noise(type, *shape)
          [softmax(x * 2, axis) * shape[axis], *([standardized(x, axis)] if shape[axis] > 4)]
        end
      end
    end
  end

  FusedAndUnfused::LAYOUTS.each_key do |layout|
    [[517, 389], [40_001, 3]].each do |shape|
      it "over a #{layout} SFloat#{shape}" do
        expect_same_bits do
          x = laid_out(layout, "SFloat", *shape)
          y = noise("SFloat", *shape)
          [(x * y + 1).sum, x.argmax, x.mulsum(y, axis: 1), (x - y).var(axis: 0), softmax(x, 1)]
        end
      end
    end

    it "with masks as predicates over a #{layout} matrix" do
      expect_same_bits do
        x = laid_out(layout, "SFloat", 517, 389)
        y = noise("SFloat", 517, 389)
        [x[x > 0.5].sum, x[y < 0].mean, (x * y)[(x > 0) & (y > 2)].max, x[y > 2.99].stddev, (x[y > 1] * 2 + 1).min,
         x[y > 1].argmax, x[x > y].size]
      end
    end
  end

  %w[Int8 UInt8 Int32 Int64 HFloat BFloat SComplex DComplex].each do |type|
    it "in #{type}" do
      expect_same_bits do
        x = noise(type, 2003, 67) * noise(type, 67)
        [x.mean, x[1.., 1..].mean, x.sum(axis: 0), x.sum(axis: 1), x[true, 0..2].mean(axis: 0), x.stddev(axis: 1)]
      end
    end
  end

  [[1], [0, 2], [1, 2], [1, 3], [0, 1, 3], [3]].each do |axis|
    it "over axes #{axis} of four" do
      expect_same_bits do
        x = noise("SFloat", 13, 37, 18, 29)
        [(x * x).sum(axis:), x.transpose(2, 0, 3, 1).max(axis:), standardized(x, axis)]
      end
    end
  end

  it "when NaN is skipped or kept" do
    expect_same_bits do
      x = noise("SFloat", 1201, 300)
      x[x > 2.99] = Float::NAN
      [nil, 0, 1].product(%i[sum mean stddev max], [true, false]).map { |axis, name, nan| x.send(name, *axis, nan:) }
    end
  end

  it "for a reduction of a reduction over a broadcast" do
    expect_same_bits do
      points = noise("Int32", 5003, 16)
      centres = noise("Int32", 33, 16)
      distances = ((points[true, :new, true] - centres[:new, true, true])**2).sum(axis: 2)
      [distances.argmin(axis: 1), distances.min(axis: 0)]
    end
  end

  it "when the input is overwritten while they are pending" do
    expect_same_bits do
      x = noise("SFloat", 700, 300)
      pending = [x.mean(axis: 0), x.stddev(axis: 0), softmax(x, 1), x.max(axis: 1)]
      x[5, true] = 100
      x.inplace - pending.first
      pending << x
    end
  end

  it "on millions of elements" do
    expect_same_bits do
      a, b = Array.new(2) { noise("SFloat", 5_000_011) }
      [((a - b)**2).sum, a[(0..-2) % 2].mulsum(b[(1..) % 2]), a.minmax, a[a > 0.5].sum]
    end
  end
end
