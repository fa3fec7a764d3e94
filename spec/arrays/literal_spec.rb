# frozen_string_literal: true

RSpec.describe "Ruby Arrays as arrays" do
  let(:int) { Gpuarr::Int32 }

  it "keeps the shape of empty rows" do
    expect([int[[], []].shape, int.zeros(2, 0).to_a, int[[1], []].to_a]).to eq [[2, 0], [[], []], [[1], [0]]]
  end

  it "takes arrays with no axes as elements" do
    expect(int[1, int.cast(5)].to_a).to eq [1, 5]
  end

  it "expands Integer ranges exactly" do
    expect(Gpuarr::Int64[(2**60 + 1)..(2**60 + 2)].to_a).to eq [2**60 + 1, 2**60 + 2]
    expect(int[(5...1).step(-2), 3..2, 9].to_a).to eq [5, 3, 9]
  end

  it "repeats a stored Array along the axes that it lacks, and otherwise pads or cuts it" do
    expect(int.ones(2, 1, 2).store([[7, 8]]).to_a).to eq [[[7, 8]], [[7, 8]]]
    expect(int.ones(2, 2).store([[7], [8]]).to_a).to eq [[7, 0], [8, 0]]
    expect([int.ones(3).store([7, 8]).to_a, int.ones(2).store([7, 8, 9]).to_a]).to eq [[7, 8, 0], [7, 8]]
    expect(int.ones(2, 1).store([7, 8]).to_a).to eq [[7], [8]]
  end

  it "casts a one-element array that is stored through an index array" do
    a = int.zeros(3)
    a[[0, 2]] = Gpuarr::DFloat[1.5]
    expect(a.to_a).to eq [1, 0, 1]
  end

  it "leaves the target as it was when an element is bad" do
    a = int[1, 2]
    expect { a.store([7, "8"]) }.to raise_error(TypeError, /String into Integer/)
    expect(a.to_a).to eq [1, 2]
  end

  it "refuses an Array that contains itself" do
    row = [1]
    expect { int.cast([row << row]) }.to raise_error(StandardError, /contains itself/)
  end

  it "refuses very deep Arrays" do
    deep = 100_000.times.reduce([1]) { |inner, _| [inner] }
    expect { int.cast(deep) }.to raise_error(Gpuarr::NArray::DimensionError, /62/)
  end

  it "refuses Arrays and ranges that name more elements than memory holds, without walking them" do
    pair = 55.times.reduce([[1], [2]]) { |(left, right), _| [[left, right], [right, left]] }
    expect { int.cast(pair) }.to raise_error(Gpuarr::OutOfMemoryError)
    expect { int[0..(2**50)] }.to raise_error(Gpuarr::OutOfMemoryError)
    expect { int[0..] }.to raise_error(ArgumentError, /endless/)
    expect { int[0..Float::INFINITY] }.to raise_error(ArgumentError, /no end/)
  end

  it "survives a conversion that changes the Array" do
    row = [nil, 2, 3]
    row[0] = Class.new { define_method(:to_int) { row.clear.size + 7 } }.new
    expect(int.cast(row).to_a).to eq [7, 0, 0]
  end
end
