# frozen_string_literal: true

RSpec.describe Gpuarr::NArray, "where Numo goes wrong" do
  let(:int) { Gpuarr::Int32 }

  it "gives empty views for ranges that name nothing" do
    a = int[1, 2, 3]
    expect([a[0...0], a[3...3], a[...0], a[(1..0) % 2]].map(&:shape)).to all eq [0]
  end

  it "slices empty arrays" do
    none = int.zeros(0, 3)
    expect([none[true, 0].shape, none[0.., 1..].shape, none.reshape(3, 0).shape]).to eq [[0], [0, 2], [3, 0]]
    expect(Gpuarr::Bit.zeros(0, 3).count_true(axis: 0).to_a).to eq [0, 0, 0]
  end

  it "walks open ranges backwards" do
    expect([int[0..4][(2..) % -1].to_a, int[0..4][(..2) % -1].to_a]).to eq [[2, 1, 0], [4, 3, 2]]
  end

  it "writes through an index array of several axes" do
    a = int.zeros(4)
    a[int[[0, 3], [2, 1]]] = [[5, 6], [7, 8]]
    expect(a.to_a).to eq [5, 8, 7, 6]
  end

  it "counts from the end of each axis in at" do
    expect(int[[1, 2], [3, 4]].at(int[0, 1], int[-1, -2]).to_a).to eq [2, 3]
  end

  it "swaps the bytes of each part of a complex number" do
    expect(Gpuarr::DComplex[1 + 2i].swap_byte.to_binary.unpack("G*")).to eq [1, 2]
  end

  it "loses no small term in kahan_sum" do
    terms = Gpuarr::DFloat[[1, 1e20, 1, -1e20], [Float::INFINITY, 1, 1, 1], [Float::NAN, 1e16, 1, -1e16]]
    expect(terms.kahan_sum(1, nan: true).to_a).to eq [2, Float::INFINITY, 1]
    expect((terms[0, true] * (1 - 2i)).kahan_sum).to eq 2 - 4i
  end

  it "gives an array with no axes when an ellipsis stands for none" do
    expect(int[[1, 2]][0, 1, false].then { |view| [view.shape, view.extract] }).to eq [[], 2]
  end

  it "compares exactly with Integers of any size" do
    a = Gpuarr::UInt8[0, 255]
    expect([a.eq(256), a.eq(-1), a > 2**70, a.nearly_eq(256), a <= -1].map(&:to_a)).to all eq [0, 0]
    expect([a.ne(511), a >= -2**70].map(&:to_a)).to all eq [1, 1]
  end

  it "does not wrap an exponent" do
    expect([(Gpuarr::Int8[1, -1, 2]**256).to_a, (Gpuarr::UInt64[1, 2**64 - 1]**-1).to_a]).to eq [[1, 1, 0], [1, 0]]
  end

  it "refuses a source that is larger than its target" do
    expect { int.zeros(1).store(int[1, 2]) }.to raise_error(Gpuarr::NArray::ShapeError)
  end

  it "never shows old memory in a new array" do
    a = Gpuarr::DFloat.new(3)
    a[1] = 5
    expect([a.to_a, Gpuarr::DFloat.new(2).allocate.to_a]).to eq [[0, 5, 0], [0, 0]]
  end
end
