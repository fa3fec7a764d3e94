# frozen_string_literal: true

require_relative "../support/fused_and_unfused"

RSpec.describe "Elementwise work on transposed arrays" do
  include FusedAndUnfused

  %w[UInt8 HFloat SFloat DFloat DComplex].each do |type|
    it "gives the bits of unfused work in #{type}" do
      expect_same_bits do
        [[257, 321], [33, 1100], [1100, 31]].map do |shape|
          a, b, c = %i[transposed transposed windowed].map { laid_out(_1, type, *shape) }
          [a * b + c, a.eq(b.reverse), a - c[0, true] + b[true, 0..0], a[(1..) % 2, (0..) % 2] * 2, a.inplace + c]
        end
      end
    end
  end

  %w[UInt8 Int16].each do |type|
    it "gives plain Ruby's values where #{type} is turned in packs" do
      a, b = Array.new(2) { Gpuarr.const_get(type).new(260, 132).rand(60).evaluate }
      c = a.class.new(132, 260).seq.evaluate
      columns, others = [a, b].map { _1.to_a.transpose }
      sums = columns.flatten.zip(others.flatten).map(&:sum)

      expect(a.transpose.dup.to_a).to eq(columns)
      expect((a.transpose + b.transpose).to_a.flatten).to eq(sums)
      expect(a.tap { _1.transpose.store(c + c[true, 0..0]) }.to_a).to eq((c + c[true, 0..0]).to_a.transpose)
    end
  end

  it "gives the bits of unfused work for every order of three axes" do
    expect_same_bits do
      cube = noise("SFloat", 37, 37, 37)
      [0, 1, 2].permutation.map { cube.transpose(*_1) * 2 + cube.transpose(*_1.rotate) }
    end
  end

  it "gives the bits of unfused work for colour planes, and for a column that is spread along rows" do
    expect_same_bits do
      image = noise("SFloat", 150, 141, 3).transpose(2, 0, 1)
      square = noise("SFloat", 301, 301)
      [image * 2 + 1, square - square[true, 7], square.mulsum(square[true, 7], axis: 1)]
    end
  end

  it "gathers the transpose of picked rows" do
    rows = Array.new(701) { _1 * 7 % 45 }
    table = Gpuarr::Int32.new(45, 70).seq
    expect(table[rows, true].transpose.dup.to_a).to eq table.to_a.values_at(*rows).transpose
  end

  it "gives plain Ruby's values for a few long rows that alternate in memory" do
    points = Gpuarr::Int32.new(40_001, 3).rand(1000).evaluate

    expect((points.transpose * 2).to_a).to eq(points.to_a.map { |point| point.map { _1 * 2 } }.transpose)
  end

  it "reads an array before it overwrites it with its own transpose" do
    expect_same_bits do
      a, b = Array.new(2) { noise("SFloat", 301, 301) }
      b[1.., 1..] = b[1.., 1..].transpose * 2
      [a.inplace + a.transpose, b]
    end
  end

  describe "in its schedule", fusion: :on do
    def launches(array) = array.explain[/(\d+) launch/, 1].to_i

    def turned(*shape) = Gpuarr::SFloat.new(*shape.reverse).seq.evaluate.transpose

    it "takes one launch" do
      expect(launches(turned(300, 200) * turned(300, 200) + 1)).to eq 1
      expect(launches(turned(40, 5, 200) + 1)).to eq 1
    end

    it "keeps the axis order of parts that are joined or rolled" do
      a = turned(30, 40, 50)
      makers = [->(x) { x.concatenate(x * 2, axis: 0) }, ->(x) { x.concatenate(x[true, true, 3..], axis: 2) },
                ->(x) { x.roll([1, -2], axis: [0, 1]) }, ->(x) { (x + 1).roll(7, axis: 2) },
                ->(x) { x.delete(1, 0) }, ->(x) { x.diff(axis: 1) }]
      results = makers.map { _1.call(a).evaluate }

      expect(stats_of { results.each { _1.transpose.dup.evaluate } }).to include(launches: 0)
      expect(results.map(&:to_a)).to eq(makers.map { _1.call(a.class.cast(a.to_a)).to_a })
    end

    it "keeps its operands' axis order, through casts, choices and reductions" do
      a = turned(30, 40, 50)
      results = [a * 2 + a[0, true, true], Gpuarr::DFloat.cast(a), Gpuarr.where(a > 3, a, 0), a.sum(axis: 1) * 2]
      copies = results.map { _1.evaluate.transpose.dup }

      expect(copies.map { |copy| stats_of { copy.evaluate } }).to all(include(launches: 0))
      expect(results.map(&:contiguous?)).to all(be(true))
      expect(results.map { _1.ndim == 3 ? _1[3, 1, 2] : _1[3, 2] }).to eq [7296, 2433, 2433, 119_520 * 2]
    end

    it "gives a result that can be written and read as any other" do
      result = (turned(40, 50) + 1).evaluate
      earlier = result * 2
      result[0, true] = 0

      expect([result[0..1, 0..1].to_a, earlier[0..1, 0..1].to_a]).to eq [[[0, 0], [2, 42]], [[2, 82], [4, 84]]]
      expect(Gpuarr::SFloat.from_binary(earlier.to_binary, [40, 50])).to eq earlier
    end

    it "stages an operand that would leave its tiles mostly empty" do
      expect(launches(turned(20, 3000) + turned(3000, 20).transpose)).to eq 2
    end
  end
end
