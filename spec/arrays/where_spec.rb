# frozen_string_literal: true

RSpec.describe Gpuarr, ".where" do
  let(:condition) { Gpuarr::Bit[1, 0] }

  it "broadcasts all three" do
    expect(described_class.where(condition, Gpuarr::Int8[[1], [2]], [7, 8]).to_a).to eq [[1, 8], [2, 8]]
  end

  it "promotes as + does" do
    choices = [[Gpuarr::Int8[1], 2], [2.5, Gpuarr::Int8[1]], [Gpuarr::SFloat[1], 0.5], [1, 2], [1, 2.5], [[1], 1i]]
    expect(choices.map { |pair| described_class.where(condition, *pair).class })
      .to eq [Gpuarr::Int8, Gpuarr::DFloat, Gpuarr::SFloat, Gpuarr::Int32, Gpuarr::DFloat, Gpuarr::DComplex]
  end

  it "takes no NaN from the side that is not chosen" do
    expect(described_class.where(condition, 1.0, Gpuarr::DFloat[Float::NAN, 2]).to_a).to eq [1, 2]
  end

  it "refuses shapes that do not broadcast" do
    expect { described_class.where(condition, [1, 2, 3], 0) }.to raise_error(Gpuarr::NArray::ShapeError)
  end
end
