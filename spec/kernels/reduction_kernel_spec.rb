# frozen_string_literal: true

require_relative "../support/sample_kernels"

RSpec.describe Gpuarr::ReductionKernel, :gpu do
  include SampleKernels

  SampleKernels::REDUCED.each do |shape, axis|
    it "reduces #{shape} over #{axis.inspect}" do
      x = numbers(*shape)
      weights = numbers(shape.last)

      expect(dot_product.call(x, weights, axis:, keepdims: true)).to eq(x.mulsum(weights, axis:, keepdims: true))
    end
  end

  SampleKernels::VIEWS.each do |layout, view|
    it "finds positions in #{layout} views, with an accumulator of the user's" do
      x = view[numbers(192, 384)]
      x[100, 150] = -3

      expect(lowest.call(x)).to eq([-3, 100 * x.shape.last + 150])
      expect(lowest.call(x, axis: 0).map(&:to_a)).to eq([x.min(axis: 0).to_a, x.argmin(axis: 0).to_a])
    end
  end

  it "pairs each row of one array with each of another" do
    left = numbers(96, 1, 16)
    right = numbers(1, 50, 16)

    expect(dot_product.call(left, right, axis: 2)).to eq(left.mulsum(right, axis: 2))
  end

  it "gives a Ruby number where no axis is left" do
    expect(dot_product.call(Gpuarr::Int32[1, 2, 3], 2)).to eql(12)
    expect(dot_product.call(Gpuarr::DComplex[1i, 2], 1i)).to eq(-1 + 2i)
  end

  it "finishes with the row's length and the numbers that it was given" do
    expect(power_mean.call(Gpuarr::HFloat[[1, 7], [3, 3]], 2, axis: -1).to_a).to eq([5, 3])
  end

  it "is one launch" do
    x = numbers(300, 300).evaluate

    expect(stats_of { dot_product.call(x, x, axis: 0) }).to include(launches: 1)
  end

  it "refuses an empty array, as the other reductions do" do
    expect { dot_product.call(Gpuarr::SFloat.zeros(0, 3), 1, axis: 0) }.to raise_error(Gpuarr::NArray::ShapeError)
  end
end
