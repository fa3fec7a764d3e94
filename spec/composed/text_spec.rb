# frozen_string_literal: true

require "pp" # rubocop:disable Lint/RedundantRequireStatement -- for pretty_inspect

module Gpuarr
  RSpec.describe "arrays as text" do
    def body(array) = array.inspect.split("\n", 2).last

    def with_limits(rows, columns)
      NArray.inspect_rows = rows
      NArray.inspect_cols = columns
      yield
    ensure
      NArray.inspect_rows = 20
      NArray.inspect_cols = 80
    end

    describe "#inspect" do
      it "marks views, and arrays with nothing to show" do
        expect(Int8[1, 2][[]].inspect).to eq("Gpuarr::Int8(view)#shape=[0][]")
        expect(Int8.new(2, 3).inspect).to eq("Gpuarr::Int8#shape=[2,3](empty)")
      end

      it "cuts rows and lines at the limits" do
        with_limits(3, 20) do
          expect(body(Int32.new(2, 2, 9).seq))
            .to eq("[[[0, 1, 2, ...], \n  [9, 10, 11, ...]], \n [[18, 19, ...], \n ...")
        end
      end

      it "prints everything without limits" do
        with_limits(nil, 0) { expect(body(Int32.new(30, 50).seq).scan(/\d+/).size).to eq(1500) }
      end

      it "prints floats as C does" do
        values = DFloat[Float::NAN, -Float::INFINITY, -0.0, 1e-5, 83_550.95, 698.2545, 1_000_005]
        expect(body(values)).to eq("[nan, -inf, -0, 1e-05, 83550.9, 698.255, 1e+06]")
        expect(body(DComplex[Complex(1, -0.0), Complex(0, Float::INFINITY)])).to eq("[1-0i, 0+infi]")
      end

      it "computes only what it prints", fusion: :on do
        huge = DFloat.new(2**20, 2**20).seq * 2
        expect(body(huge)).to start_with("[[0, 2, 4, 6, ").and end_with("...], \n ...")
      end

      it "formats the numbers of a row only until its line is full" do
        native = Gpuarr.const_get(:Native)
        allow(native).to receive(:number_text).and_call_original

        with_limits(1, 20) { expect(body(Int32.new(50).seq(100))).to eq("[100, 101, 102, ...]") }
        expect(native).to have_received(:number_text).exactly(4).times
      end

      it "is what pp prints" do
        [Int8[[1], [2]], RObject[:a]].each { |array| expect(array.pretty_inspect).to eq("#{array.inspect}\n") }
      end
    end

    it "prints debug_info" do
      expect { Int8.new(2, 3).transpose.debug_info }.to output(/shape += \[3, 2\].*view += true/m).to_stdout
    end

    describe ".parse" do
      {
        "CRLF" => "1 2\r\n3 4\r\n", "CR" => "1 2\r3 4", "a byte order mark" => "\uFEFF1 2\n3 4",
        "bytes" => "\uFEFF1 2\n3 4".b, "UTF-16" => "\uFEFF1 2\n3 4".encode("UTF-16LE"),
        "outer blank lines" => "\n \n1 2\n3 4\n\n\t\n", "tabs and spaces" => " 1\t2 \t\n\t3  4  ",
        "no-break spaces" => "1\u00A02\n3 4", "semicolons at line ends" => "1 2;\n3 4;",
        "NumPy's floats" => "1. 2.e0\n3. 4."
      }.each do |kind, text|
        it("reads text with #{kind}") { expect(DFloat.parse(text).to_a).to eq([[1, 2], [3, 4]]) }
      end

      it "parts matrices at blank lines, whatever they hold" do
        expect(NArray.parse("1 2\r\n \r\n\r\n3 4").to_a).to eq([[[1, 2]], [[3, 4]]])
      end

      it "reads what is not finite, and a typeset minus" do
        expect(DFloat.parse("NaN -inf Infinity \u22122").to_a)
          .to match([[be_nan, -Float::INFINITY, Float::INFINITY, -2]])
      end

      it "names the line and the token that it cannot read" do
        expect { DFloat.parse("1e5 2\r\n\r\n3 e5") }.to raise_error(ArgumentError, /\Aline 3: cannot read "e5"/)
        expect { DFloat.parse("1\n2\xFF") }.to raise_error(ArgumentError, /\Aline 2: cannot read "2/)
        expect { DFloat.parse("1,5") }.to raise_error(ArgumentError, /split1d: ","/)
      end

      it "refuses to pad a short row or matrix" do
        expect { DFloat.parse("1 2\n1 2\n1") }
          .to raise_error(ArgumentError, /\Aline 3: expected 2 values as in the first row/)
        expect { DFloat.parse("1\n2\n\n3") }.to raise_error(ArgumentError, /\Aline 4: .*blank line/)
      end

      it "does not take a spreadsheet's semicolons for the ends of rows" do
        expect { DFloat.parse("1;2\n3;4") }.to raise_error(ArgumentError, /split1d: ";", split2d: "\\n"/)
        expect(DFloat.parse("1;2\n3;4", split1d: ";", split2d: "\n").to_a).to eq([[1, 2], [3, 4]])
        expect(DFloat.parse("1; 2; 3").shape).to eq([3, 1])
      end

      it "refuses empty fields that would move values to other columns" do
        [",", "\t"].each do |split1d|
          expect { DFloat.parse("1,,3\n4,,6\n,8,9".tr(",", split1d), split1d:) }
            .to raise_error(ArgumentError, /\Aline 3: its empty fields/)
        end
        expect(DFloat.parse("1,,3,\n4,,6\n,,", split1d: ",").to_a).to eq([[1, 3], [4, 6]])
        expect(DFloat.parse("1\t\t3\n\t4\t\t6", split1d: "\t").to_a).to eq([[1, 3], [4, 6]])
      end

      it "reads a leading zero as octal only where every number allows it" do
        expect(NArray.parse("007 010 0.08 1e-08 08.5").to_a).to eq([[7, 8, 0.08, 1e-8, 8.5]])
        expect(NArray.parse("007 -008 010")).to be_a(Int32).and eq(Int32[[7, -8, 10]])
      end

      it "never evaluates" do
        ["raise", "1+1", "3/4", "exit!"].each { |text| expect { DFloat.parse(text) }.to raise_error(ArgumentError) }
      end
    end
  end
end
