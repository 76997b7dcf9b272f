package segment
import ("testing";"os";"fmt";"sort";"path/filepath")
func TestZZ(t *testing.T){
 ps,_:=filepath.Glob(os.Getenv("SEG")+"/partition-0/*.segment")
 f,_:=os.Open(ps[0]); st,_:=f.Stat()
 s,err:=Open(ps[0],f,st.Size(),NewCache(1<<28)); if err!=nil{t.Fatal(err)}
 var lines []string; rows:=0; dirs:=0
 for _,b:=range s.blocks{rows+=b.Rows}
 for i,n:=range s.names{ p:=s.places[i]; c,_:=s.Column(n); d:=c.Dictionary.(dictionary); dict:=0
  if len(d.pages)>0 {dict=extent(d.pages).size}
  dirs+=p.directory.size
  lines=append(lines,fmt.Sprintf("%9d dict %8d (%d) bloom %6d dir %5d %q",p.whole().size,dict,d.Len(),p.bloom.size,p.directory.size,n))}
 sort.Sort(sort.Reverse(sort.StringSlice(lines)))
 sec:=0; for _,c:=range s.seconds{sec+=c.size}
 fmt.Println(st.Size(),"rows",rows,"blocks",len(s.blocks),"seconds",sec,"dirs",dirs,"cols",len(lines))
 for _,l:=range lines[:36]{fmt.Println(l)}
}
