# frozen_string_literal: true

require_relative "../support/fused_and_unfused"

RSpec.describe "Work along a short axis" do
  include FusedAndUnfused

  shapes = { [1500, 2] => 1, [700, 3] => 1, [30, 40, 4] => 2, [9, 20, 50] => 0, [11, 5, 64] => 1 }
  statistics = %i[sum prod mean var stddev rms min max ptp argmin argmax].freeze

  %w[UInt8 Int32 HFloat SFloat DFloat].each do |type|
    it "reduces #{type} with the bits of unfused work" do
      expect_same_bits do
        shapes.map do |shape, axis|
          a, b = Array.new(2) { noise(type, *shape) }
          [*statistics.map { (a + b).public_send(_1, axis:) }, a.mulsum(b, axis:), a - a.max(axis:, keepdims: true)]
        end
      end
    end
  end

  shapes.each do |shape, axis|
    it "gives plain Ruby's values along axis #{axis} of #{shape}" do
      array = Gpuarr::DFloat.new(*shape).rand(9).floor.evaluate
      rows = array.transpose(*(0...shape.size).to_a - [axis], axis).to_a.flatten.each_slice(shape[axis]).to_a
      wanted = { sum: rows.map(&:sum), prod: rows.map { _1.reduce(:*) }, min: rows.map(&:min),
                 argmax: rows.map { _1.index(_1.max) }, mean: rows.map { _1.sum / _1.size } }

      expect(wanted.to_h { |name, _| [name, array.public_send(name, axis:).to_a.flatten] }).to eq(wanted)
    end
  end

  [[70, 16, 5], [40, 33, 16], [3, 5000, 31], [600, 600, 9], [40, 33, 32]].each do |rows, columns, length|
    it "sums #{rows} by #{columns} pairs of #{length} with the bits of unfused work" do
      expect_same_bits do
        %w[HFloat SFloat DComplex].map do |type|
          gaps = noise(type, rows, 1, length) - noise(type, columns, length)
          [(gaps * gaps).sum(axis: 2), gaps.mean(axis: 2)]
        end
      end
    end
  end

  it "stacks and slices with the bits of unfused work" do
    expect_same_bits do
      x, y, z = Array.new(3) { noise("SFloat", 1100) }
      stack = Gpuarr::SFloat.column_stack([x * y, Gpuarr::NMath.sin(z), x - 1])
      [stack * 2, stack[true, 1] + stack[true, 2], stack.sum(axis: 0), stack.reverse(1), stack[3.., 1..].transpose + 1,
       Gpuarr::DFloat.vstack([x, Gpuarr::Int32.cast(y * 9)]).mean(axis: 0), stack.flatten[(0..) % 2] * 3]
    end
  end

  describe "launches", fusion: :on do
    let(:points) { Gpuarr::DFloat.new(5000, 3).seq.evaluate }

    it "are one for a formula of columns that are stacked again" do
      turn = ->(s) { Gpuarr::DFloat.column_stack([s[true, 1] - s[true, 0], s[true, 0] * s[true, 2], s[true, 2] + 1]) }
      start = points
      result = nil

      expect(stats_of { result = (start + turn.call(start + turn.call(start)) * 2).evaluate }).to include(launches: 1)
      expect(result[1, true].to_a).to eq [33, 92, 29]
    end

    it "are one for lengths of vectors and what is made of them" do
      vectors = points
      units = nil
      cost = stats_of { units = (vectors / Gpuarr::NMath.sqrt((vectors**2).sum(axis: 1, keepdims: true))).evaluate }

      expect([cost[:launches], units[1, 2]]).to eq [1, 5 / Math.sqrt(50)]
    end

    it "store nothing of the size of a table of pairs", :gpu do
      x = points[0...600, true].dup.to_device(:cuda)
      cost = stats_of do
        12.times do
          gaps = x[:new, true, true] - x[true, :new, true]
          x += (gaps / ((gaps * gaps).sum(axis: 2, keepdims: true) + 1)).sum(axis: 1)
        end
        x.evaluate
      end

      expect(cost).to include(bytes_allocated: be < 600 * 600 * 8, launches: be <= 25)
    end
  end
end
