# frozen_string_literal: true

require_relative "../support/sample_kernels"

RSpec.describe Gpuarr::ElementwiseKernel, :gpu do
  include SampleKernels

  SampleKernels::VIEWS.each do |layout, view|
    it "reads and writes #{layout} views" do
      x = view[numbers(192, 384)]
      row = numbers(x.shape.last)
      output = view[Gpuarr::SFloat.zeros(192, 384)]

      expect(distance.call(x, row, output)).to be(output)
      expect(output).to eq((x - row)**2)
    end
  end

  it "is one launch, and compiles once for any sizes and numbers" do
    first, second = [40_000, 50_000].map { numbers(_1).evaluate }
    distance.call(first, 1)

    expect(stats_of { distance.call(second, 2.5) }).to include(launches: 1, compiles: 0, bytes_allocated: 200_000)
  end

  it "holds no more memory however often it writes into one output" do
    x, output = Array.new(2) { numbers(50_000).evaluate }

    expect(stats_of { 5.times { distance.call(x, 1, output) } }[:bytes_in_use]).to be <= 0
  end

  it "takes each call's own values and classes" do
    kernel = distance
    calls = [[Gpuarr::Int32[3], 1], [Gpuarr::Int32[5], 2], [Gpuarr::SFloat[5], 0.5], [3, 1], [2**31, 0]]

    expect(calls.map { kernel.call(*_1).to_a.flatten }).to eq([[4], [9], [20.25], [4], [2**62]])
    expect { kernel.call(Gpuarr::Int32[3], 0.5) }.to raise_error(TypeError)
  end

  [Gpuarr::Int8, Gpuarr::UInt64, Gpuarr::HFloat, Gpuarr::BFloat, Gpuarr::DFloat, Gpuarr::SComplex].each do |type|
    it "lets a letter stand for #{type}" do
      result = distance.call(type[[1, 2, 9]], [[1], [0]])

      expect([result.class, result.to_a]).to eq([type, [[0, 1, 64], [1, 4, 81]]])
    end
  end

  it "gives several outputs, which start as zeros or as what they held" do
    total = Gpuarr::Int64[10, 20, 30]
    odd, returned = tally.call(Gpuarr::Int32[1, 2, 7], nil, total)

    expect([odd.class, odd.to_a, total.to_a]).to eq([Gpuarr::Bit, [1, 0, 1], [11, 22, 37]])
    expect(returned).to be(total)
    expect(tally.call([4, 5]).map(&:to_a)).to eq([[0, 1], [4, 5]])
  end

  it "computes with complex numbers" do
    values = [3 + 4i, -1e200i]

    expect(complex_formula.call(values).to_a.zip(values).map { |y, z| (y / (z.conj / z * 2 - z.abs) - 1).abs })
      .to all(be < 1e-14)
  end

  it "counts elements in row-major order, whatever the layout" do
    deep = Gpuarr::Int64.zeros(2, 3, 2, 3, 2, 3).transpose

    expect(position.call(deep)).to eq(Gpuarr::Int64.new(*deep.shape).seq * 1000 + 216)
  end

  it "indexes raw arrays" do
    table = Gpuarr::HFloat[1, 2, 3, 4, 5, 6].reshape(2, 3).transpose

    expect(backwards.call(table, shape: [2, 2]).to_a).to eq([[6, 3], [5, 2]])
  end

  it "runs once for each element when it writes a raw array" do
    [5, 40_003].each do |size|
      bins = Gpuarr::Int32.zeros(4)
      histogram.call(Gpuarr::Int32.new(size).seq % 2, bins[1..2])

      expect(bins.to_a).to eq([0, size / 2 + 1, size / 2, 0])
    end
  end

  it "leaves earlier results, deferred or not, with the values they had", fusion: :always do
    bins = Gpuarr::Int32[1, 2].evaluate
    output = numbers(4).evaluate
    earlier = [bins * 2, bins.dup, output + 1]
    histogram.call([0, 0], bins)
    distance.call(output[0..1], 9, output[2..3])

    expect(earlier.map(&:to_a)).to eq([[2, 4], [1, 2], (numbers(4) + 1).to_a])
    expect(bins.to_a).to eq([3, 2])
  end

  it "reads its inputs before it writes" do
    x = Gpuarr::SFloat.new(50_000).seq % 100
    expected = x.reverse**2
    distance.call(x.reverse, 0, x)
    bins = Gpuarr::Int32.zeros(3000)
    histogram.call(bins, bins)

    expect(x).to eq(expected)
    expect(bins[0..1].to_a).to eq([3000, 0])
  end

  it "gives empty results for empty arguments" do
    expect(distance.call(Gpuarr::SFloat.zeros(0, 3), numbers(3)).shape).to eq([0, 3])
  end

  it "leaves its outputs as they were if it does not compile" do
    output = Gpuarr::SFloat[7]

    expect { described_class.new("", "SFloat y", "y = missing;").call(output) }
      .to raise_error(Gpuarr::CompileError, /missing.*^body:\n   1 \| y = missing;\n\z/m)
    expect(output.to_a).to eq([7])
  end
end
